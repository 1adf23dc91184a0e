# Everything for an unattended run, so that the crontab line is just:
#   17 * * * * /opt/smds/.venv/bin/smds report --config /etc/smds.yaml -q
# A format belongs here rather than in the crontab, where % ends the command.

logs: [/var/log/nginx/access.log*]   # the rotated files too
state: /var/lib/smds
output: /var/lib/smds-out
# keep_days: 400                     # erases older data, for good

# reading:
#   log_format: '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'
