FROM redis:8-alpine
