"""Light curves: from the tables that hold them to one star's `Photometry`."""
