"""The participants' app."""
