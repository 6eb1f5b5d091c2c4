groups:
  - name: guildhall
    rules:
      - alert: GuildhallReplicaDown
        expr: up{job="guildhall"} == 0
        for: 2m
        annotations: { summary: "{{ $labels.instance }} does not answer. Run `guildhall health`." }
      - alert: GuildhallRedisUnreachable
        expr: guildhall_redis_up == 0
        for: 1m
        annotations: { summary: "{{ $labels.instance }} can't reach Redis, so it does no work." }
      - alert: GuildhallRedisFilling
        expr: max(guildhall_redis_fullness) > 0.8
        for: 5m
        annotations: { summary: "Redis is over 80% full, and at 90% new messages are refused. Raise its maxmemory." }
      - alert: GuildhallQueueStuck
        expr: max by (queue, partition) (guildhall_queue_oldest_seconds) > 900
        annotations: { summary: "Work has stood in {{ $labels.queue }} {{ $labels.partition }} for 15 minutes. Run `guildhall status`." }
      - alert: GuildhallTurnsFailing
        expr: sum(rate(guildhall_turns_total{status="failed"}[10m])) / sum(rate(guildhall_turns_total[10m])) > 0.1
        for: 5m
        annotations: { summary: "Over a tenth of turns get no answer from any model. Run `guildhall doctor`." }
      # The second half catches the first dead letter, with which the series begins.
      - alert: GuildhallDeadLetters
        expr: |
          sum(increase(guildhall_deliveries_total{status="dead"}[15m]) > 0
            or (guildhall_deliveries_total{status="dead"} unless guildhall_deliveries_total{status="dead"} offset 15m))
        annotations: { summary: "A reply could not be delivered. Run `guildhall channels dead-letters`." }
