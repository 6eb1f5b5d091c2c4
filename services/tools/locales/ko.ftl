## What a call would do. Each is a noun phrase that fills `$action` below.

action-publish = { $title } 글 발행 (대상: { $target })
action-react = { $emoji } 반응 남기기 (대상: { $recipient })
action-send-file = { $file } 파일 보내기 (받는 곳: { $recipient })
action-send = 메시지 보내기 (받는 곳: { $recipient })
action-exec = { $command } 명령 실행
action-process = 실행 중인 명령 { $id }에 { $text } 입력
action-submit = 브라우저에서 { $site } 사이트에 양식 제출
action-type = 브라우저에서 { $site } 사이트에 { $text } 입력
action-write = { $files } 파일 쓰기
action-edit = { $files } 파일 수정
action-fetch = { $url } 페이지 열기
action-search = { $query } 웹 검색
action-group-note = 모든 대화에서 읽는 메모 저장
action-note = 메모 저장
action-spawn = { $agent } 에이전트에게 { $task } 태스크 맡기기
action-config = 팀 설정 변경
action-persona = 자신의 이름이나 페르소나 변경
action-run-workflow = { $workflow } 워크플로 실행
action-go-on = { $workflow } 워크플로 계속 진행
action-add-schedule = { $name } 일정 추가
action-schedule = { $verb ->
    [update] { $id } 일정 수정
    [remove] { $id } 일정 삭제
    [run] { $id } 일정 실행
   *[other] { $id } 일정 조회
    }
action-remote-tool = { $server } 서버의 { $tool } 도구 사용
action-tool = { $tool } 도구 사용
action-tool-on = { $tool } 도구 사용 (대상: { $subjects })
names-and-more = { $names } 외 { $count }개

## Lengths of time.

hours = { $count }시간
minutes = { $count }분
seconds = { $count }초

## Notices to the owners.

request = **{ $agent }** 에이전트가 다음 작업을 하려고 합니다: { $action }
running-now = **{ $agent }** 에이전트가 지금 다음 작업을 진행합니다: { $action }
on-files-of = **{ $agent }** 에이전트의 파일을 사용하는 작업입니다.
arguments-attached = 앞부분만 표시했습니다. 전체 내용은 첨부한 `{ $file }` 파일에 있습니다.
call-details =
    도구: `{ $tool }` · 대화: `{ $audience }`
    알려 드리는 이유: `{ $reason }`
runs-unless-objected = 반대하지 않으시면 { $time } 후에 실행합니다. 여기에 어떤 메시지든 보내시면 결정하실 때까지 보류합니다.
waits-for-approval = 승인을 기다리고 있습니다. { $time } 안에 아무도 결정하지 않으면 자동으로 거부됩니다.
held =
    소유자가 메시지를 보내서 **{ $agent }** 에이전트의 다음 작업을 보류했습니다: { $action }
    결정하실 때까지 실행하지 않습니다. { $time } 안에 아무도 결정하지 않으면 자동으로 거부됩니다.
too-late-to-hold = 대기 시간이 이미 끝나서 { $id } 요청을 보류하지 못했습니다. **{ $agent }** 에이전트가 다음 작업을 진행했습니다: { $action }
repeating-job-made = ⏰ 새 반복 일정: `{ $id }`, 주기 `{ $when }`. 요청한 적이 없다면 삭제해 달라고 말씀해 주세요.

## Buttons, and what each one does.

button-approve = 승인
button-approve-task = 이 태스크 동안 승인
button-approve-all = 이 태스크의 모든 명령 승인
button-always = { $host } 항상 허용
button-deny = 거부
scope-once = 이번 호출만 한 번 허용합니다.
scope-deny = 이번 호출을 거부합니다.
scope-task-command = 이 태스크가 끝날 때까지 { $agent } 에이전트가 똑같은 명령을 다시 실행할 수 있습니다.
scope-task-subjects = 이 태스크가 끝날 때까지 { $agent } 에이전트가 같은 대상({ $subjects })에 `{ $tool }` 도구를 다시 사용할 수 있습니다.
scope-task-any-command = 이 태스크가 끝날 때까지 { $agent } 에이전트가 어떤 명령이든 실행할 수 있습니다.
scope-task-any-call = 이 태스크가 끝날 때까지 { $agent } 에이전트가 `{ $tool }` 도구를 어떤 대상에든 사용할 수 있습니다.
scope-always-command = 앞으로 { $agent } 에이전트가 똑같은 명령을 묻지 않고 실행할 수 있습니다.
scope-always-subjects = 앞으로 { $agent } 에이전트가 같은 대상({ $subjects })에 `{ $tool }` 도구를 묻지 않고 사용할 수 있습니다.
scope-always-pattern = 앞으로 { $agent } 에이전트가 { $pattern } 패턴에 맞는 `{ $tool }` 호출을 묻지 않고 실행할 수 있습니다.

## Answers to /approve and /deny.

usage = `/approve ID`, `/approve ID task [all]`, `/approve ID always [패턴]`, `/deny ID [이유]` 중 하나로 입력해 주세요.
approved = { $id } 요청을 승인했습니다. { $agent } 에이전트가 이제 다음 작업을 진행합니다: { $action }
how-to-revoke = 이 허용을 취소하려면 `guildhall approvals revoke { $id }` 명령을 실행하세요.
denied = { $id } 요청을 거부했습니다. { $agent } 에이전트는 다음 작업을 하지 않습니다: { $action }
nothing-done = 처리하지 않았습니다.
no-such-approval = { $id } 승인 요청을 찾을 수 없습니다. ID를 확인하거나 `guildhall approvals list` 명령으로 목록을 확인해 주세요.
already-expired = { $id } 요청은 만료되어 실행되지 않았습니다. 에이전트가 다시 요청해야 합니다.
already-unopposed = { $id } 요청은 대기 시간 안에 반대가 없어 이미 실행이 허용되었습니다.
already-denied = { $id } 요청은 이미 거부되었습니다. (결정한 사람: { $owner })
already-cancelled = { $id } 요청은 취소되어 실행되지 않았습니다. 사유: { $why }
already-withdrawn = { $id } 요청은 { $agent } 에이전트가 철회하여 실행되지 않았습니다.
already-approved = { $id } 요청은 이미 승인되었고, 한 번만 실행됩니다. (결정한 사람: { $owner })
asked-each-time = 이런 호출은 매번 승인이 필요해서 미리 허용할 수 없습니다. { $id } 요청만 따로 승인해 주세요.
not-in-a-task = 이 호출은 태스크에 속하지 않습니다. { $id } 요청만 따로 승인해 주세요.
too-many-grants = 상시 승인이 이미 한도인 { $limit }개입니다. 하나를 취소하거나 { $id } 요청만 따로 승인해 주세요.
pattern-too-long = 상시 승인의 패턴은 최대 { $limit }바이트입니다. 더 짧은 패턴을 쓰거나 { $id } 요청만 따로 승인해 주세요.

## Posted in the conversation when a call that waited did not succeed.

waited-refused = ⚠ 승인을 기다리던 `{ $tool }` 호출이 거부되었습니다.
waited-failed = ⚠ 승인을 기다리던 `{ $tool }` 호출이 실패했습니다.
waited-unknown = ⚠ 승인을 기다리던 `{ $tool }` 호출이 도중에 중단되었습니다. 실제로 적용되었는지는 알 수 없습니다.

## Why a call is yellow or red. Several are listed with semicolons between them.

reason-default = { $tool } 도구는 기본적으로 { $tier ->
    [green] 초록
    [yellow] 노랑
   *[red] 빨강
    } 등급입니다
reason-configured = { $path } 설정에 따라 { $tool } 도구는 { $tier ->
    [green] 초록
    [yellow] 노랑
   *[red] 빨강
    } 등급입니다
reason-rule = { $path } 규칙에 따라 이 호출은 { $tier ->
    [green] 초록
    [yellow] 노랑
   *[red] 빨강
    } 등급입니다
reason-unlisted-recipient = 받는 곳({ $recipient })이 이 대화 밖에 있고, 이를 허용하는 규칙이 없습니다
reason-approval-step = 워크플로의 승인 단계입니다
reason-scored = 이 글의 점수는 { $total }점입니다 (발행 기준: { $least }점)
reason-config-change = 설정을 바꾸는 호출입니다
reason-persona-change = 에이전트 자신의 규칙을 바꿉니다
reason-new-host = { $host } 호스트는 처음입니다. 승인하면 앞으로 이 대화에서 이 에이전트의 명령이 접속할 수 있습니다
reason-registries = 승인하면 앞으로 이 대화에서 이 에이전트의 명령이 PyPI, npm, crates.io에서 패키지를 내려받을 수 있습니다
reason-submits = 사용할 요소: { $element }
reason-submits-typed = 사용할 요소: { $element }, 입력한 내용: { $typed }
reason-skills-home = 설치되는 코드는 { $skill } 스킬의 비밀 값과 함께 실행됩니다
reason-group-note = GROUP_MEMORY.md 파일은 모든 대화에서 읽습니다
reason-composed-address = 에이전트가 직접 만든 주소여서 비공개 정보가 담겼을 수 있습니다
reason-composed-link = 에이전트가 직접 만든 링크가 들어 있어 비공개 정보가 담겼을 수 있습니다
reason-unnamed-destination = 요청한 사람도 소유자도 지정하지 않은 대상입니다: { $destination }
reason-outside-text = 에이전트가 외부 텍스트를 읽은 상태입니다: { $source }
reason-no-owner-in-chat = 채팅으로 알릴 수 있는 소유자가 없습니다
reason-notice-undelivered = 알림이 어느 소유자에게도 전달되지 않았습니다
reason-owner-wrote = 기다리는 동안 소유자가 메시지를 보냈습니다
reason-more-breaches = 그 밖에도 보호된 항목 { $count }개가 바뀝니다
breach-removed = { $file } 파일에서 보호된 { $name } 값이 삭제됩니다
breach-added = { $file } 파일에 보호된 { $name } 값이 추가됩니다 (새 값: { $value })
breach-moved = { $file } 파일의 보호된 { $name } 값이 승인된 값보다 { $percent }% 넘게 달라집니다 ({ $approved } → { $value })
breach-words = { $file } 파일의 보호된 문구가 바뀝니다
breach-unreadable = 보호된 { $file } 파일을 지금 읽을 수 없어 얼마나 바뀌는지 알 수 없습니다: { $why }
