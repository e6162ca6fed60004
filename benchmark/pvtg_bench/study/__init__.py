"""The user study: a small web platform that measures which thumbnails people click."""
