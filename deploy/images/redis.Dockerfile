FROM redis:8.12.0-alpine
