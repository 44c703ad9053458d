from tests.support.projects import home, project

__all__ = ["home", "project"]
