## Steps

step-team = 팀
step-model = 모델
step-bot = 봇
step-owner = 소유자
step-room = 대화방

## Templates

template-solo = 알림, 웹 검색, 파일을 다루는 비서 한 명
template-team = 지휘관이 이끄는, 한 방에서 일하는 다섯 역할
template-brief = 출처와 대조해 검증하는 일일 뉴스 브리핑
template-weekly = API와 CSV 파일로 만드는 주간 보고서
template-autonomous = 정해 준 한도 안에서 혼자 일하는 작가
template-guild = 글을 채점하고 검토하고 발행하는 크리에이터 길드
sequel-brief = 브리핑의 출처는 `workflows/daily-brief.json5`에 있습니다. 실제 운영까지의 과정은 매뉴얼의 `walkthroughs/reliable-workflow.md`를 보세요.
sequel-weekly = 보고서의 출처는 `workflows/weekly-report.json5`에 있습니다. `guildhall workflow check weekly-report`로 예시 수치를 넣어 시험해 볼 수 있습니다.
sequel-autonomous = 작가는 지금부터 한 시간에 한 번 일하며, 주제와 블로그를 정해 주어야 합니다. 매뉴얼의 `walkthroughs/autonomous-agent.md`를 보세요.
sequel-guild = 길드에는 Herald의 봇과 대화방, 회원도 필요합니다. 매뉴얼의 `walkthroughs/content-guild.md`를 보세요.
template-unknown = `{ $name }` 템플릿은 없습니다. 다음 중에서 고르세요: { $names }
template-too-late = 이 홈에는 이미 팀이 있으며, 템플릿은 기존 팀을 덮어쓰지 않습니다. `{ $name }` 템플릿을 써 보려면 GUILDHALL_HOME을 새 폴더로 지정하세요.

## What is missing

gap-no-model = 모델이 설정되지 않아 어떤 에이전트도 답할 수 없습니다.
gap-unusable-model = { $model } 모델을 쓸 수 없어 { $agent } 에이전트가 답할 수 없습니다: { $problem }.
gap-demo-model = 지금은 작은 데모 모델이 답합니다. 실제 업무에 쓰기에는 부족합니다.
gap-no-owner = 아직 봇의 소유자가 없어 승인 요청과 보고가 채팅으로 전달되지 않습니다.

## Models

provider-unknown = 그런 제공자는 없습니다. 다음 중에서 고르세요: { $names }
key-garbled = 키에 공백이나 쓸 수 없는 문자가 들어 있습니다. 다시 복사해 주세요.
address-needed = { $provider } 제공자에는 http:// 또는 https://로 시작하는 서버 주소가 필요합니다.
model-needed = { $provider } 제공자에는 기본 모델이 없습니다. 사용할 모델 이름을 적어 주세요.
model-failed = { $model } 모델이 테스트를 통과하지 못해 아무것도 저장하지 않았습니다: { $problem }.

## Bots

platform-unknown = 플랫폼은 다음 중 하나여야 합니다: { $names }
bot-refused = 이 봇은 아직 { $platform }에서 동작할 수 없어 아무것도 저장하지 않았습니다: { $problem }
account-taken = `{ $account }` 계정에는 이미 { $bot } 봇이 연결되어 있습니다. 봇을 더하려면 다른 계정 ID나 에이전트를 지정하세요.
bot-known = { $bot } 봇은 이미 `{ $account }` 계정으로 연결되어 있습니다. 계정마다 봇을 따로 만들어야 합니다.
bot-unknown = 계정 ID가 `{ $account }`인 { $platform } 봇이 없습니다. 봇을 먼저 추가하세요.
owner-unknown = `{ $who }`: 대기 중인 코드도, 봇이 있는 플랫폼의 사용자 ID도 아닙니다. 봇에게 메시지를 보내면 한 시간 동안 유효한 코드를 받습니다.

## Rooms and agents

no-rooms = { $platform } 봇은 개인 대화만 지원하며 방에는 들어갈 수 없습니다.
room-not-an-id = `{ $room }`: 대화방 ID가 아닙니다. 그 방에 메시지를 하나 쓰면 ID 없이 고를 수 있습니다.
server-needed = { $platform } 대화방에는 서버 ID도 필요합니다.
room-listed = 대화방 { $room }에는 이미 규칙이 있어 그대로 두었습니다. 누가 답하는지는 `guildhall routes`로 볼 수 있습니다.
room-added = 이제 대화방 { $room }에서 누구든 봇을 멘션하면 답합니다.
room-added-team = 이제 팀이 대화방 { $room }의 모든 메시지를 듣습니다. 기본 담당은 { $lead }이며, 다른 에이전트는 이렇게 부릅니다: { $others }
agent-exists = `{ $id }` 에이전트가 이미 있습니다. 다른 ID를 고르세요.
agent-unknown = `{ $id }` 에이전트는 없습니다. 현재 에이전트: { $ids }
