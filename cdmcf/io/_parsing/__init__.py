"""From a `Sheet` to a `Part`: what each column and each row means."""
