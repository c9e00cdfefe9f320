"""The app as a Hugging Face Space, which must listen on all network interfaces of its container."""

import os

from netra_ocr.app import serve

if __name__ == "__main__":
    serve(host="0.0.0.0" if "SPACE_ID" in os.environ else "127.0.0.1")
