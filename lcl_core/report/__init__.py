"""HTML reports: self-contained pages that open offline."""

SIGNATURE = b'<meta name="generator" content="LCL">'
