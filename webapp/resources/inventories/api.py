from webapp.core.named.api_routes import add_routes
from webapp.core.web.api_blueprint import Api
from webapp.resources.inventories.store import inventories

api = Api("inventories")
add_routes(api, inventories)
