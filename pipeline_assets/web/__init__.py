"""The owner's app: pages that are made on the server, and an API for scripts. It only translates for `Books`."""
