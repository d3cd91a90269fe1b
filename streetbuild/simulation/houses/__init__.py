"""Detached houses as varied as those of American suburbs and shores."""
