"""The charts of a star's page, as descriptions that the browser draws. Nothing here loads Matplotlib."""
