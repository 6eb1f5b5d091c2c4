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
