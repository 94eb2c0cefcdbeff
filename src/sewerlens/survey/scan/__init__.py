"""The one slow pass over a survey's footage, and what is stored of it."""
