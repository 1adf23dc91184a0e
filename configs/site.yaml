# Settings that most sites end up wanting. None is needed; docs/reference.md lists them all.
# Use it with: smds mine access.log --config configs/site.yaml

timezone: Europe/Paris        # for --since, timelines, and stamps that name no zone
top: 30

reading:
  trusted_proxies: [private, cloudflare]   # whose X-Forwarded-For is believed
  ignore_clients: [203.0.113.0/28]         # the office
  query_keys: [page, product]              # /?product=7 is a page of its own

pages:
  exclude: [/staff/*, /preview/*]
  groups:                     # many pages, one name
    - /orders/{id}
    - /blog/*

site:
  own_hosts: [blog.example.com]   # part of the site, though not in this log
  channels:
    social: [teaforum.example]
  calls: [/partials/*]            # fetched by scripts, too seldom to be learnt

bots:
  bot_agents: [AcmeLinkCheck] # a machine that no list knows
  human_agents: [AcmeApp]     # your own app, built on an HTTP library

sessions:
  timeout_minutes: 30

goals:                        # the first is the default
  sale: /thanks
  basket: POST /cart/items
