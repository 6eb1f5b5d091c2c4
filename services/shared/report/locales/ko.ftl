## The headline of a decision. It follows the name of a message, or stands alone.

outcome-answer = 에이전트({ $agents })에게 전달되었습니다
outcome-context = 답하지 않고 대화 맥락으로만 보관했습니다
outcome-workflow = 코드가 처리했습니다
outcome-drop = 무시되었습니다
agents-and = { $first }, { $second }

## Where a rule's key stands in the config file.

key-set = { $path }, { $line }번째 줄
key-unset = { $path } 설정 없음
key-unset-near = { $path } 설정 없음, { $line }번째 줄 근처

## The other lines of a decision.

fix = 해결 방법: { $fix }
session = 세션: { $session }, 공개 범위: { $audience }

## The answer to /why.

why-headline = 메시지 { $message }: { $headline } ({ $reason }).
why-rule = 이유: { $rule }
hand-off-stopped = 인계({ $from } → { $to })가 중단되었습니다: { $rule }
turn-unfinished = { $agent } 에이전트의 턴이 아직 끝나지 않았습니다.
turn-silent = { $agent } 에이전트가 답하지 않기로 했습니다.
turn-failed = 응답한 모델이 없어 { $agent } 에이전트의 턴이 실패했습니다.
turn-refused = 한도 또는 명령 때문에 { $agent } 에이전트의 턴이 중단되었습니다.
turn-undelivered = { $agent } 에이전트의 턴은 끝났지만 답장을 게시하지 못했습니다.

## Room that runs short.

shortage-effect = { $state ->
        [full] 새 메시지를 받지 않고 있습니다
       *[low] 더 차면 새 메시지를 받을 수 없습니다
    }
shortage-redis = Redis가 { $percent }% 찼습니다. { shortage-effect }. 무엇이 공간을 차지하는지는 `guildhall storage status`로 볼 수 있습니다. `guildhall storage prune`을 실행하거나 Redis의 `maxmemory`를 늘려 주세요.
shortage-disk = 홈 디스크에 { $free } MiB만 남았습니다. { shortage-effect }. 공간을 비우거나, `transcriptDays`와 `attachmentDays`를 낮춘 뒤 `guildhall storage prune`을 실행해 주세요.
shortage-objects = 끝난 기록을 Redis 밖으로 옮기지 못하고 있어 Redis가 가득 차게 됩니다: { $cause }. `GUILDHALL_OBJECTS_URL`과 그 폴더 또는 버킷을 확인해 주세요.
