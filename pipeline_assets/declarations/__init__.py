"""What a business says about itself: columns, feeds, tables and settings. Plain data, quick to import."""
