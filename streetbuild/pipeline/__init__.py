"""The job on Ray. Start reading at job.py."""
