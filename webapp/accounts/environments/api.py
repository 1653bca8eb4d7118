from webapp.accounts.environments.store import environments
from webapp.core.named.api_routes import add_routes
from webapp.core.web.api_blueprint import Api
from webapp.core.web.permissions import Permission

api = Api("environments")
add_routes(api, environments, read=Permission.READ_ENVIRONMENTS)
