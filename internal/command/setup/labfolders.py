"""Prints where this interpreter's Jupyter server looks for extensions: in its environment, or else the user's own."""

import json
import os
import site
import sysconfig
from importlib import metadata, util

from jupyter_core import paths

assert util.find_spec("jupyter_server")
folders = [sysconfig.get_path("purelib"), paths.ENV_JUPYTER_PATH[0], paths.ENV_CONFIG_PATH[0]]
if not os.access(folders[0], os.W_OK) and site.ENABLE_USER_SITE:
    folders = [site.getusersitepackages(), paths.jupyter_data_dir(), paths.jupyter_config_dir()]
installed = [file.name for package in metadata.distributions(name="nbkeel") for file in package.files or []]
print(json.dumps({**dict(zip(["Modules", "Data", "Config"], folders)), "FromPip": "nbkeel_jupyterlab.py" in installed}))
