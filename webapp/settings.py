"""What `create_app` takes. Programs import these from here, so this module stays."""

from webapp.core.settings import Settings, load_settings

__all__ = ["Settings", "load_settings"]
