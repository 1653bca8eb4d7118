"""What all routes share: permissions, errors, request bodies, paging and headers."""
