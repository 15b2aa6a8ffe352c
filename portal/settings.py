"""Settings, all from the environment. docs/operating.md describes each."""

from pathlib import Path

import environ

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent

SECRET_KEY = env.str("PVS_PORTAL_SECRET_KEY", "")
DATA_KEYS: list[str] = env.list("PVS_PORTAL_DATA_KEYS", default=[])
REDIS_URL: str = env.str("REDIS_URL", "redis://localhost")
DATABASES = {
    "default": {
        **env.db_url_config(env.str("DATABASE_URL", "postgresql://localhost/pvs_portal")),
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}

SYNC_SECONDS: int = env.int("PVS_PORTAL_SYNC_SECONDS", 300)
DRIFT_SECONDS: int = env.int("PVS_PORTAL_DRIFT_SECONDS", 3600)
DEEP_SCAN_DAYS: float = env.float("PVS_PORTAL_DEEP_SCAN_DAYS", 7)
JOB_SILENCE_SECONDS: int = env.int("PVS_PORTAL_JOB_SILENCE_SECONDS", 60)
REPLICATION_WAIT_SECONDS: int = env.int("PVS_PORTAL_REPLICATION_WAIT_SECONDS", 3600)
CAPTURE_QUOTA_BYTES: int = env.int("PVS_PORTAL_CAPTURE_QUOTA_MB", 4096) * 2**20

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("PVS_PORTAL_HOSTS", default=[])]
if env.bool("PVS_PORTAL_BEHIND_TLS", False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^alive$"]

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "pgtrigger",
    "portal",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "portal.api.problems.middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "portal.web.rules.middleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "portal.urls"
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
USE_I18N = False
TIME_ZONE = env.str("PVS_PORTAL_TIME_ZONE", "UTC")

# A wheel carries templates and migrations inside the package; a checkout has them beside it.
IN_CHECKOUT = (PACKAGE.parent / "manage.py").exists()
MIGRATION_MODULES = {"portal": "migrations"} if IN_CHECKOUT else {}
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [PACKAGE.parent / "templates"] if IN_CHECKOUT else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "portal.templatetags.portal",
                "django.contrib.humanize.templatetags.humanize",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "static/"
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "portal.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "overview"
SESSION_COOKIE_AGE = 12 * 3600
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "portal/locked_out.html"
AXES_VERBOSE = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
