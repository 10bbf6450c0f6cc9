"""Students' attempts, notebook selection and deadlines."""
