"""From bytes to a `Sheet`: cells under headings, which mean nothing yet."""
