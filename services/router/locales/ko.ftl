## Refusals

owners-only = 소유자만 할 수 있습니다.
inbox-full = 대기 중인 메시지가 너무 많아 이 메시지를 받지 못했습니다. 잠시 후 다시 보내 주세요.
rate-limited = 메시지 한도에 도달하여 이 메시지를 받지 못했습니다. 잠시 후 다시 보내 주세요.

## Pairing

pairing-offer =
    아직 등록되지 않은 사용자여서 메시지를 읽지 않았습니다. 사용자 ID: `{ $person }`

    운영자가 한 시간 안에 다음 명령을 실행하면 대화할 수 있습니다.

    `guildhall pairing approve { $code }`
pairing-offer-first =
    아직 소유자가 없어서 메시지를 읽지 않았습니다. 사용자 ID: `{ $person }`, 코드: `{ $code }`

    이 봇을 설정하는 중이라면 설정 화면에서 이 코드를 확인하거나, 한 시간 안에 다음 명령을 실행하세요.

    `guildhall pairing approve { $code } --owner`

    다른 사람을 들일 때는 운영자가 같은 명령을 `--owner` 없이 실행하면 됩니다.
paired = 승인되었습니다. 메시지를 다시 보내 주세요.
paired-as-owner = 소유자로 승인되었습니다. 메시지를 다시 보내 주세요.

## Other commands

untitled-thread = 답변
continuing = 멈춘 곳부터 이어서 진행합니다. 에이전트: { $agent }
workflow-command-forwarded = 전달했습니다. 결과는 `guildhall workflow runs NAME` 명령으로 볼 수 있습니다.
command-forwarded = 전달했습니다. 아직 대기 중인 요청은 `guildhall approvals list` 명령으로 볼 수 있습니다.

## /whoami

you-are-owner = 사용자 ID: `{ $person }`. 소유자입니다.
you-are-not-owner = 사용자 ID: `{ $person }`. 소유자가 아닙니다.
notes-are-separate = 메모와 대화는 첫 번째 소유자의 것과 따로 보관됩니다.
your-room = 방: `{ $id }`
your-thread = 스레드: `{ $id }`
your-server = 서버: `{ $id }`
your-workspace = 워크스페이스: `{ $id }`
your-roles = 역할: `{ $ids }`
your-bot = 봇 계정: `{ $id }`

## /why

why-bad-link = 메시지 하나를 가리키는 링크가 아니어서 설명할 수 없습니다. 메시지 자체의 링크를 복사해 주세요.
why-unknown-room = 이 { $platform } 방에서 받은 메시지가 없어 설명할 수 없습니다: @{ $name }
why-not-stored = 그런 메시지는 저장되어 있지 않습니다. 저장된 메시지는 `guildhall explain --recent` 명령으로 볼 수 있습니다.
why-not-from-here = 이 방에서는 그런 메시지를 받은 적이 없습니다. 다른 방의 메시지는 개인 대화로 물어봐 주세요.

## /stop

stopped-by-command = /stop 명령으로 중지되었습니다.
stopped-heading = 다음 작업을 중지했습니다.
stopped-reply = { $agent } 에이전트의 답변
stopped-hand-off = { $agent } 에이전트에게 넘긴 작업
stopped-sub-agent = 하위 에이전트 { $agent }
stopped-task = 태스크 { $id }: { $title }
stopped-call = { $agent } 에이전트의 도구 호출 { $id }: { $action }
stopped-process = { $agent } 에이전트가 백그라운드에서 실행하던 명령 { $command }
stopped-in-tool = { $work } (`{ $tool }` 도구 사용 중)
stopped-entry =
    { $count ->
        [1] - { $work }
       *[other] - { $work } ({ $count }건)
    }
stopped-more = - 그 외 { $count }건
nothing-is-undone = 이미 변경했거나 보낸 내용은 되돌리지 않습니다.
nothing-running = 진행 중인 작업이 없습니다.
nothing-of-yours-running = 직접 요청하신 작업 중에는 진행 중인 것이 없습니다.
others-work-continues = 다른 사람이 요청한 작업은 계속됩니다. 요청한 사람이나 소유자만 중지할 수 있습니다.
no-such-task = 여기에는 진행 중인 { $id } 태스크가 없어 아무것도 중지하지 않았습니다.
task-is-not-yours = { $id } 태스크는 계속됩니다. 요청한 사람이나 소유자만 취소할 수 있습니다.
task-cancelled-by = { $id } 태스크가 취소되었습니다. 취소한 사람: { $person }
task-stopped = { $id } 태스크를 중지했습니다.

## Notices to the owners

result-not-delivered = 결과를 전달하지 못했습니다(대상: `{ $audience }`). 소유자 한 명만 볼 수 있는 결과인데, 그 소유자에게 연락할 수 있는 봇이 없습니다. `owners` 목록에 같은 사람의 다른 ID가 있다면 `session.identityLinks` 설정에서 두 ID를 연결해 주세요. 방법은 `guildhall doctor` 명령이 알려 줍니다.
room-moved = `{ $old }` 방의 ID가 `{ $new }`(으)로 바뀌었습니다. 설정에서 예전 ID를 새 ID로 바꾸지 않으면 봇이 그 방의 메시지를 받거나 보낼 수 없습니다.

## /start and /help

greeting = 안녕하세요, { $agent }입니다. 글이나 음성으로 말씀하시거나 사진, 파일을 보내 주세요.
help =
    - /new 새 대화를 시작합니다.
    - /stop 하던 일을 멈춥니다.
    - /status 현재 상태를 보여 줍니다.
    - /model 모델을 확인하거나 바꿉니다.
    - /think 추론 강도를 확인하거나 바꿉니다.
    - /usage 사용량을 보여 줍니다.
    - /compact 지금까지의 대화를 요약합니다.
    - /memory 메모의 변경 내용을 보거나 되돌립니다.
    - /whoami 내 ID를 보여 줍니다.
help-for-owners =
    소유자 전용:
    - /approve, /deny 대기 중인 요청을 승인하거나 거부합니다.
    - /continue 한도에서 멈춘 작업을 이어 갑니다.
    - /run 워크플로를 실행합니다. 올라온 글은 /correct, /reject 명령으로 정정하거나 반려합니다.
    - /why 메시지가 어떻게 처리되었는지 설명합니다.

## Hand-offs

hand-off-stopped = ⚠ { $from }의 요청이 { $to }에게 전달되지 않았습니다. { $rule ->
        [edge] 설정에서 두 에이전트 사이의 전달을 허용하지 않습니다
        [forms-only] 두 에이전트 사이에는 양식만 보낼 수 있습니다
        [in-room] 그 에이전트는 이 방에서 답하지 않습니다
        [ping-pong] 이미 한 번 요청했습니다
        [hops] 이 요청의 전달 횟수를 모두 썼습니다
       *[other] 규칙에 막혔습니다
    }. 소유자는 /why로 확인할 수 있습니다.
