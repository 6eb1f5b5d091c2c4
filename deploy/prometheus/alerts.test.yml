rule_files: [alerts.yml]
tests:
  - name: a sound installation raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="guildhall",instance="a"}', values: 1+0x30 }
      - { series: 'guildhall_redis_up{instance="a"}', values: 1+0x30 }
      - { series: guildhall_redis_fullness, values: 0.5+0x30 }
      - { series: 'guildhall_queue_oldest_seconds{queue="sessions",partition="ada"}', values: 30+0x30 }
      - { series: 'guildhall_turns_total{status="answered"}', values: 0+100x30 }
      - { series: 'guildhall_turns_total{status="failed"}', values: 0+1x30 }
      - { series: 'guildhall_deliveries_total{status="dead"}', values: 1+0x30 }
    alert_rule_test:
      - { alertname: GuildhallReplicaDown, eval_time: 30m }
      - { alertname: GuildhallRedisUnreachable, eval_time: 30m }
      - { alertname: GuildhallRedisFilling, eval_time: 30m }
      - { alertname: GuildhallQueueStuck, eval_time: 30m }
      - { alertname: GuildhallTurnsFailing, eval_time: 30m }
      - { alertname: GuildhallDeadLetters, eval_time: 30m }
  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="guildhall",instance="a"}', values: 0+0x30 }
      - { series: 'guildhall_redis_up{instance="b"}', values: 0+0x30 }
      - { series: guildhall_redis_fullness, values: 0.85+0x30 }
      - { series: 'guildhall_queue_oldest_seconds{queue="sessions",partition="ada"}', values: 0+60x30 }
      - { series: 'guildhall_turns_total{status="answered"}', values: 0+10x30 }
      - { series: 'guildhall_turns_total{status="failed"}', values: 0+5x30 }
      - { series: 'guildhall_deliveries_total{status="dead"}', values: _x25 1+0x5 }
    alert_rule_test:
      - alertname: GuildhallReplicaDown
        eval_time: 30m
        exp_alerts:
          - exp_annotations: { summary: "a does not answer. Run `guildhall health`." }
            exp_labels: { job: guildhall, instance: a }
      - alertname: GuildhallRedisUnreachable
        eval_time: 30m
        exp_alerts:
          - exp_annotations: { summary: "b can't reach Redis, so it does no work." }
            exp_labels: { instance: b }
      - alertname: GuildhallRedisFilling
        eval_time: 30m
        exp_alerts:
          - exp_annotations: { summary: "Redis is over 80% full, and at 90% new messages are refused. Raise its maxmemory." }
      - alertname: GuildhallQueueStuck
        eval_time: 30m
        exp_alerts:
          - exp_annotations: { summary: "Work has stood in sessions ada for 15 minutes. Run `guildhall status`." }
            exp_labels: { queue: sessions, partition: ada }
      - alertname: GuildhallTurnsFailing
        eval_time: 30m
        exp_alerts:
          - exp_annotations: { summary: "Over a tenth of turns get no answer from any model. Run `guildhall doctor`." }
      - alertname: GuildhallDeadLetters
        eval_time: 30m
        exp_alerts:
          - exp_annotations: { summary: "A reply could not be delivered. Run `guildhall channels dead-letters`." }
