"""What Streamlit draws: the frame's parts, and the pages that are forms."""
