"""Version 1 of the rules for reading folders and tables.

A workspace lists its images again whenever it is opened, and those made under these rules must
keep their labels and split. So nothing here may change, not even its faults.
"""
