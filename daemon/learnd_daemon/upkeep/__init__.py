"""When held findings are rechecked unasked, and which. A client does the rechecking."""
