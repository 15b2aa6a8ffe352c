from tests.remote.conftest import run_text, served_lab, small_farm

__all__ = ["run_text", "served_lab", "small_farm"]
