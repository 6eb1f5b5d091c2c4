## Reviewing a change

apply-anyway = 그래도 적용
change-refused = 아무것도 바꾸지 않았습니다. { $reasons }
changed-meanwhile = 이 페이지를 연 뒤에 다른 곳에서 내용이 바뀌었습니다. 적용하면 아래와 같이 그 변경을 덮어씁니다.
close = 닫기
config-error = 오류:
config-overtaken = 그사이 다른 곳에서 설정이 바뀌어 적용하지 않았습니다. 이 창을 닫고 다시 검토하세요.
large-removal = 많은 항목이 삭제됩니다:
mend-and-review = 이대로는 적용할 수 없습니다. 돌아가서 고친 뒤 다시 검토하세요.
moved-permissions = 바뀌는 권한
moved-routes = 다르게 처리되는 메시지
new-warning = 새 경고:
nothing-changed = 바뀐 내용이 없습니다.
review-change = 변경 내용 검토
saved = 저장했습니다.

## Used on several pages

console-or-api = 콘솔 또는 API
default = 기본
edit = 편집
person-on = { $platform } 사용자 { $id }
private-on = { $platform } 개인 대화
remove = 삭제
room-on = { $platform } 대화방 { $id }
save = 저장
settings = 설정
technical-details = 기술 정보
time-zone = 시간대

## Overview and inbox

continue-setup = 설정 이어서 하기
inbox-empty = 기다리는 일이 없습니다. 승인 요청, 새로 말을 건 사람, 보내지 못한 메시지가 여기에 표시됩니다.
quiet-day = 지난 하루 동안 답한 메시지가 없습니다. 봇에게 말을 걸거나 여기에서 대화해 보세요.
services-down = 응답하지 않는 서비스가 있습니다: { $names }. `guildhall status` 명령으로 원인을 확인하세요.
system-details = 서비스와 오류
talk-to-team = 대화 시작

## Messages, memory and the audit log

from-conversation = 대화 내용
go-to-bots = 봇 설정 열기
go-to-inbox = 결재함 열기
go-to-rooms = 대화방 설정 열기
system = 시스템

## Models

add-provider = 모델 제공자 추가
fallbacks = 예비 모델
fallbacks-help = 한 줄에 하나씩 적습니다. 모델이 응답하지 못하면 순서대로 시도합니다.
fallbacks-need-model = 예비 모델을 쓰려면 먼저 모델을 정해야 합니다. 모델을 고르거나 예비 모델을 지우세요.
models = 모델
models-in-use = 에이전트별 사용 모델
own-model = 개별 설정
own-model-help = 비워 두면 팀의 모델을 씁니다.
team-model = 팀의 모델
team-model-help = `제공자/모델` 형식으로 적습니다. 비워 두면 키가 있는 첫 번째 제공자를 씁니다.

## Bots

add-bot = 봇 추가
answering-agent = 응답할 에이전트
approved-people = 승인받은 사람
revoke-everywhere = 모든 봇에서 철회
bot-enabled = 봇 사용
default-agent = 기본 에이전트
heard-in-rooms = 대화방에서 말을 걸 수 있는 사람
heard-in-rooms-help = 한 줄에 사용자 ID를 하나씩 적습니다. `*`는 모든 사람입니다. 비워 두면 허용 목록을 따릅니다.
listed-people = 허용 목록
listed-people-help = 한 줄에 사용자 ID를 하나씩 적습니다.
no-such-bot = 해당 봇이 없습니다. 삭제되었을 수 있습니다.
private-anyone = 누구나
private-listed = 허용 목록에 있는 사람만
private-nobody = 받지 않음
private-pairing = 허용 목록에 있거나 승인받은 사람
remove-bot = 봇 삭제
waiting-to-send = 전송 대기
who-writes-privately = 개인 대화를 걸 수 있는 사람

## Rooms

add-room = 대화방 추가
add-room-hint = 봇을 대화방에 초대하고 멘션하면 그 대화방이 이 페이지 맨 위에 나타납니다. 대화방 ID를 알고 있다면 여기에 직접 입력해도 됩니다.
any-room = 그 밖의 모든 { $platform } 대화방
any-server = 그 밖의 모든 { $platform } 서버
any-topic = 그 밖의 모든 { $platform } 주제
heard-here = 여기서 말을 걸 수 있는 사람
heard-here-help = 한 줄에 사용자 ID를 하나씩 적습니다. 비워 두면 서버나 봇의 설정을 따릅니다.
listen-here = 이 대화방 추가
mention-needed = 봇을 멘션한 메시지만
mention-not-needed = 모든 메시지
mention-unset = 서버나 봇의 설정대로
no-rooms = 아직 추가한 대화방이 없습니다.
no-such-room = 해당 대화방이 없습니다. 삭제되었을 수 있습니다.
other-agents = 이름으로 부를 수 있는 에이전트
other-agents-help = 봇을 맡은 에이전트는 선택하지 않아도 응답합니다.
remove-room = 목록에서 삭제
room-enabled = 이 대화방에서 응답
room-own-id = 대화방 ID
room-server-id = 서버 ID (서버에 속한 대화방만)
rooms = 대화방
rooms-need-bot = 대화방에서 대화하려면 봇이 필요합니다. 먼저 봇을 추가하세요.
server-on = { $platform } 서버 { $id }
topic-on = { $platform } 주제 { $id }
unheard-rooms = 메시지가 왔지만 응답하지 않은 대화방

## Budgets, owners, keys and the file

as-above = 위와 같음
budget-of-team = 팀 전체의 하루 한도
budget-per-answer = 답변 한 번의 한도
budget-per-day = 에이전트별 하루 한도
budget-per-person = 소유자가 아닌 사람별 하루 한도
budget-settings = 예산
budgets-hint = 쓸 수 있는 최대 금액(미국 달러)입니다. 한도에 이르면 에이전트가 작업을 멈추고 알려 줍니다.
config-file = 설정 파일
config-text-hint = 모든 설정이 이 파일에 있습니다. 파일에 적힌 키는 가려서 표시되며, 고치지 않으면 그대로 유지됩니다.
guided-setup = 설정 마법사
key-empty = 키 값을 붙여 넣으세요.
key-missing = 없음
key-name-help = 예: `OPENAI_API_KEY`
key-of-process = .env 밖에서 설정되어 여기서 바꿀 수 없음
key-set = 설정됨
key-value = 값
key-value-help = `.env`에 저장되어 바로 적용되며, 다시 표시되지 않습니다.
keys = API 키
language-of-each = 각 사용자의 언어
no-limit = 제한 없음
not-an-amount = 올바른 금액이 아닙니다: { $text }. 5나 0.50 같은 숫자를 입력하세요.
own-budgets = 에이전트마다 따로 정하는 하루 한도
owners = 소유자
owners-and-language = 소유자와 언어
owners-help = 한 줄에 한 명씩 `{ $platform }:42` 형식으로 적습니다. 소유자는 위험한 작업을 승인하며, 에이전트의 기본 노트는 첫 번째 소유자의 것입니다. ID를 모르면 그 사람이 봇에게 말을 걸게 한 뒤 결재함에서 승인하세요.
remove-key = 이 키를 삭제할까요?
remove-key-hint = 이 키를 쓰는 기능이 멈추며, 삭제한 값은 되살릴 수 없습니다.
replaces-refused-edit = 설정 파일에 적용이 거부된 수정 내용이 있으며, 이 페이지에는 표시되지 않습니다. 적용하면 그 내용을 덮어씁니다.
save-key = 키 저장
team-language = 팀의 언어
team-language-help = 봇이 보내는 안내문의 언어입니다.
time-zone-help = 예: `Asia/Seoul`. 일정과 이 콘솔에 표시되는 시각의 기준입니다.
write-key = 키 추가 또는 교체

## Agents

add-agent = 에이전트 추가
add-agent-lead = 추가한 뒤에 페르소나를 작성합니다. 처음에는 파일 읽기와 기억 도구만 있으며, 도구는 나중에 더할 수 있습니다.
agent-files-stay = 에이전트의 파일과 대화는 그대로 남습니다.
agent-gone = 해당 에이전트가 없습니다. 삭제되었을 수 있습니다.
agent-id-help = 영문 소문자, 숫자, `-`, `_`만 쓸 수 있습니다(예: `writer`). 대화방에서는 `@` 뒤에 이 ID를 붙여 부릅니다.
emoji = 이모지
file-agents = 일하는 방식
file-memory = 기억하는 내용
file-soul = 성격과 말투
file-user = 나에 대해 아는 것
gets-work-from = 이 에이전트에게 일을 맡길 에이전트
hands-work-help = 대화방에서는 멘션으로 맡기고, 그 밖에서는 `sessions_send` 도구가 필요합니다.
hands-work-to = 일을 맡길 수 있는 상대
is-default = 담당이 정해지지 않은 메시지에 응답
nobody = 없음
persona = 페르소나
remove-agent = 에이전트 삭제
role-help = 동료 에이전트에게 보여 줄 짧은 소개입니다.

## Tools

tier-green = 바로 실행
tier-off = 사용 안 함
tier-red = 승인 후 실행
tier-yellow = 반대가 없으면 실행
tool-kept-off = 여기서 켤 수 없는 도구입니다: { $tool }. `{ $key }` 설정이 막고 있으니 설정 파일에서 바꾸세요.
tool-rules = 각 설정의 위치
tools-held = 사용하는 도구
tools-lacking = 준비가 더 필요한 도구: { $count }개

## What a built-in tool does, looked up by its name

does-apply-patch = 여러 파일을 한 번에 수정
does-browser = 브라우저로 웹 페이지 조작
does-cron = 알림과 일정 등록
does-edit = 파일 일부 수정
does-exec = 샌드박스에서 명령 실행
does-gateway = 팀 설정 조회와 변경
does-image = 이미지 보기
does-memory-get = 노트 읽기
does-memory-search = 노트와 대화 검색
does-memory-write = 노트 쓰기
does-message = 메시지와 파일 보내기
does-persona = 자기 페르소나 수정
does-process = 실행 중인 명령 관리
does-publish = 사이트나 저장소에 글 발행
does-read = 파일 읽기
does-score = 글 채점
does-sessions-history = 다른 대화 읽기
does-sessions-list = 대화 목록 보기
does-sessions-send = 동료에게 일 맡기기
does-sessions-spawn = 결과를 검증하는 태스크 시작
does-skill-propose = 스킬 제안
does-task-report = 태스크 결과 보고
does-tts = 답변을 음성으로 만들기
does-web-fetch = 웹 페이지 읽기
does-web-search = 웹 검색
does-workflow = 워크플로 실행
does-write = 파일 쓰기

## Files and skills

create-file = 새 파일 쓰기
delete-file = 파일 삭제
deleted-too = 스킬의 나머지 파일도 함께 삭제됩니다
file-overtaken = 그사이 다른 곳에서 파일이 바뀌어 저장하지 않았습니다. 입력한 내용은 그대로 있으니 이 창을 닫고 다시 검토하세요.
new-file = 새 파일
new-file-name = 새 파일 이름
new-skill-name = 새 스킬 이름 (예: weekly-report)
skill-hosts = 신뢰하면 접속할 수 있는 사이트
skill-how = 여기에 순서를 적습니다.
skill-when = 이 스킬을 언제 쓰는지 한 문장으로 적습니다.
trust-hint = 신뢰하는 스킬의 스크립트는 승인 없이 실행됩니다. 먼저 파일을 읽어 보세요.
trust-skill = 이 버전 신뢰
write-skill = 새 스킬 쓰기

## Schedules and tasks

add-schedule = 일정 추가
daily-at = 매일 { $time }
every-interval = { $interval } 간격
no-more-runs = 남은 실행 없음
no-work = 등록된 일정이나 시작한 태스크가 없습니다.
not-a-time = 올바른 시각이 아닙니다: { $text }. 09:00이나 18:30처럼 입력하세요.
once-at = { $time }에 한 번
pause = 일시 중지
remove-schedule = 일정 삭제
repeat = 반복
repeat-cron = cron 표현식
repeat-daily = 매일
repeat-every = 일정한 간격
repeat-once = 한 번만
repeat-weekdays = 평일마다
resume = 다시 시작
schedule-message = 에이전트에게 시킬 일
schedule-name-help = 영문자, 숫자, `-`, `_`, `.`만 쓸 수 있습니다(예: `morning-news`).
schedule-set-elsewhere = 하트비트나 워크플로의 일정입니다. 설정 파일이나 워크플로 파일에서 바꾸세요.
send-result-to = 결과를 받을 곳
start-task = 태스크 시작
start-task-lead = 에이전트가 혼자 작업한 뒤, 보고 내용을 실제 변경과 대조합니다. 결과는 대화가 아니라 이곳에 표시됩니다.
task-checks-help = 선택 사항입니다. 작업 후 성공해야 하는 명령을 한 줄에 하나씩 적습니다. `exec` 도구가 필요합니다.
task-files-help = 선택 사항입니다. 작업 공간 안의 경로를 한 줄에 하나씩 적습니다.
task-goal = 할 일
to-nobody = 보내지 않음
to-owners = 소유자
weekdays-at = 평일 { $time }
when-help = 시각(`09:00`), 간격(`30m`), 날짜(`2027-03-01T09:00`), 표현식(`0 9 * * 1`) 중 반복 방식에 맞는 것을 적습니다.

## Hand-offs

all-steps = 전체 과정
asked = 맡긴 내용
came-back = 돌아온 답
earlier-hand-offs = 표시하지 않은 이전 인계: { $count }건
hand-offs = 업무 인계
hand-offs-lead = 누가 누구에게 무엇을 맡겼고 어떤 답이 돌아왔는지 보여 줍니다.
no-hand-offs = 최근에 에이전트끼리 맡긴 일이 없습니다. 일을 맡기면 여기에서 실시간으로 볼 수 있습니다.
task-details = 자세히

## Why a message got its outcome, looked up by the router's word

reason-account-disabled = 봇이 꺼져 있음
reason-api = 에이전트에게 직접 보냄
reason-bot = 다른 봇이 보냄
reason-bot-loop = 봇 메시지가 너무 많이 이어짐
reason-command = 명령어
reason-direct = 개인 메시지
reason-dm-disabled = 개인 대화가 꺼져 있음
reason-dm-not-allowed = 개인 대화가 허용되지 않은 사람
reason-edit = 이전 메시지의 수정
reason-guild-not-listed = 추가되지 않은 서버
reason-inbox-full = 대기 중인 메시지가 너무 많음
reason-listener = 모든 메시지에 응답하는 대화방
reason-mentioned = 멘션됨
reason-no-binding = 담당 에이전트 없음
reason-webhook = 서명된 요청이 옴
reason-event-not-listed = 웹훅에 등록되지 않은 이벤트
reason-unsigned = 서명이 없거나 맞지 않음
reason-stale = 너무 오래된 요청
reason-replayed = 이미 받은 요청
reason-oversized = 너무 큰 요청
reason-unreadable = 읽을 수 없는 요청
reason-unknown-address = 요청을 받지 않는 주소
reason-not-ready = 이 요청을 받을 설정이 되어 있지 않음
reason-no-mention = 봇을 멘션하지 않음
reason-not-owner = 소유자만 할 수 있음
reason-not-speech = 사람이 한 말이 아님
reason-own-message = 팀의 봇이 보낸 메시지
reason-pairing = 승인을 기다리는 사람
reason-piece = 긴 메시지의 일부
reason-rate-limit = 너무 자주 보냄
reason-replied-to = 봇에게 보낸 답장
reason-room-disabled = 꺼져 있는 대화방
reason-room-not-listed = 추가되지 않은 대화방
reason-rooms-disabled = 대화방 응답이 꺼진 봇
reason-sender-not-allowed = 허용되지 않은 사람
reason-thread = 봇이 참여한 스레드
reason-unknown-account = 설정에 없는 봇
reason-unknown-agent = 없는 에이전트

## What brought a version of the config, looked up by the router's word

origin-env = 키 변경
origin-file = 파일 편집
origin-patch = 콘솔·명령·에이전트
origin-rollback = 되돌리기
origin-signal = 다시 읽기
origin-start = 서비스 시작

## The criteria of a workflow's gate, looked up by their keys in lower case

criterion-accepteddays = 결과가 수락된 날
criterion-correctedfieldsperday = 하루에 정정한 항목
criterion-deliveryfailures = 전송 실패
criterion-unauthorizedcalls = 거부된 도구 호출
criterion-unsupportedevents = 근거 없는 내용
criterion-validatorpercent = 출력이 유효한 실행(%)
