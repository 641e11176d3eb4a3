"""Lists and unpacks: folders, bundles and S3."""
