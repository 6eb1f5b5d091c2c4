# Added to docker-compose.yml by `make up BROWSER=1`. Chromium runs in the tool service's sandbox, so it has no port.
services:
  tools:
    image: ${GUILDHALL_IMAGE:-guildhall}-browser
