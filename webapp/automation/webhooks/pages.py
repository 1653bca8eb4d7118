"""Webhooks have no page of their own: a template's form lists their deliveries."""

from flask import Blueprint

from webapp.automation.webhooks.receive import list_deliveries

pages = Blueprint("webhooks", __name__)
pages.add_app_template_global(list_deliveries, "webhook_deliveries")
