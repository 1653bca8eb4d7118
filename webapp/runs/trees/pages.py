from flask import Blueprint

from webapp.runs.trees.storing import may_download, tree_of

pages = Blueprint("trees", __name__)
pages.add_app_template_global(tree_of)
pages.add_app_template_global(may_download, "may_download_tree")
