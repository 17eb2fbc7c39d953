from .folders import score_folders as score_folders
