from django import template

from portal.queries.services import drifted, incomplete

register = template.Library()
register.simple_tag(drifted, name="drifted_servers")
register.simple_tag(incomplete, name="incomplete_rights_changes")
