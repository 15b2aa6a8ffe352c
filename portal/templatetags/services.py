from django import template

from portal.queries.services import drifted

register = template.Library()
register.simple_tag(drifted, name="drifted_servers")
