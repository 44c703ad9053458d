"""Check, optimize and copy a store, and embed what is pending."""
