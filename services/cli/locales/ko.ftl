## Set-up. The other commands speak English.

language-name = 한국어
greeting = Guildhall을 설정합니다. 언제든 Ctrl-C로 나갈 수 있고, `{ $command } setup`을 다시 실행하면 이어서 진행합니다.
left = 설정을 중단했습니다. `{ $command } setup`을 실행하면 이어서 진행합니다
choose-again = 목록에 있는 이름이나 1부터 { $count }까지의 번호를 입력하세요.
not-shown = (입력해도 보이지 않습니다)
waiting = 메시지를 기다리는 중
waited-too-long = 15분 동안 메시지가 오지 않았습니다. `{ $command } channels status --probe`로 봇을 점검한 뒤 `{ $command } setup`으로 이어서 진행하세요
warning = 경고: { $text }
ask-language = 언어 (Language)
ask-template = 어떤 팀으로 시작할까요?

## The services

starting = Guildhall을 시작하는 중
other-home = { $address }에서 Guildhall이 실행 중이지만 이 홈의 설정을 쓰고 있지 않습니다. 다른 홈을 실행 중이라면 먼저 중지하세요. 설정 변경이 거부된 경우에는 `guildhall doctor`로 이유를 볼 수 있습니다.
start-failed = Guildhall을 시작하지 못했습니다: { $cause }
compose-not-up = 서비스가 실행 중이 아닙니다. `make up`을 실행한 뒤 이 명령을 다시 실행하세요
running-here = Ctrl-C를 누를 때까지 Guildhall이 이 터미널에서 실행됩니다. 그 뒤에는 `guildhall up`으로 다시 실행하거나, `guildhall service install`로 백그라운드에서 계속 실행할 수 있습니다.
not-running = 지금은 Guildhall이 실행 중이 아닙니다. `guildhall up`으로 시작하거나, `guildhall service install`로 항상 실행되게 하세요.
services-ended = Guildhall이 멈췄습니다. `guildhall up`을 실행하면 이유를 볼 수 있습니다

## The model

ask-provider = 어느 제공자를 쓸까요?
provider-own = 직접 운영하는 서버
provider-custom = 그 밖의 OpenAI 호환 서버
ask-address = 서버 주소
ask-model = 모델
ask-key = API 키
ask-key-if-any = API 키. 필요 없으면 Enter
ask-key-or-keep = API 키. { $variable } 값을 쓰려면 Enter
ask-for-all = 답할 수 없는 에이전트에도 { $model } 모델을 쓸까요?
ask-another-provider = 그 제공자도 설정할까요?
testing-model = 실제 호출로 모델을 테스트하는 중
model-works = { $model } 모델이 응답하고 도구도 사용했습니다. 저장했습니다.

## The bot

ask-platform = 어느 플랫폼을 쓸까요?
platform-none = 봇은 나중에. 터미널이나 콘솔에서 대화
platform-unknown = 플랫폼은 다음 중 하나여야 합니다: { $names }
token-needs-platform = --token에는 --platform이 필요합니다
make-a-bot = { $platform } 봇을 만드는 방법:
ask-token-or-keep = 토큰. { $variable } 값을 쓰려면 Enter
ask-new-token = 지금 토큰을 입력할까요?
ask-other-token = 토큰을 다시 입력할까요? n을 입력하면 같은 토큰으로 다시 확인합니다.
checking-bot = 토큰을 확인하는 중
bot-works = 토큰을 확인했습니다. { $platform } 봇: { $bot }
bot-invite = 그룹이나 서버에 봇을 추가하는 링크: { $link }
bot-fails = { $platform }의 `{ $account }` 봇이 연결되지 않았습니다: { $problem }
bot-first = 아직 봇이 없습니다. 먼저 --platform과 --token을 지정하세요

## The owner and the room

write-now = 지금 봇에게 개인 메시지를 보내세요. 내용은 아무것이나 괜찮습니다.
wrote = { $name }({ $person }) 님이 메시지를 보냈습니다.
wrote-with-code = { $name }({ $person }) 님이 메시지를 보냈습니다. 봇이 알려 준 코드: { $code }
ask-is-you = 본인인가요?
owner-made = { $person } 님이 소유자가 되었습니다. 봇에게 다시 메시지를 보내면 답합니다.
owner-first = `last`는 소유자가 메시지를 쓴 방을 뜻하는데, 아직 소유자가 없습니다. 먼저 `{ $command } setup`을 실행하거나 방 ID를 지정하세요
ask-room = 지금 팀을 대화방에 넣을까요?
write-in-room = 봇을 그룹이나 채널에 추가하고, 거기에 아무 메시지나 써 주세요.

## The end

setup-done = 설정을 마쳤습니다.
next-model = 다음은 모델 설정입니다: `{ $command } setup`. 스크립트에서는 --provider와 --key를 지정하세요.
next-stranded = `{ $command } setup`으로 그 제공자의 키를 입력하거나, `{ $command } setup --provider NAME --for-all`로 해당 에이전트에 동작하는 모델을 지정하세요.
next-bot = 나중에 봇을 추가하려면: `{ $command } setup`. 스크립트에서는 --platform과 --token을 지정하세요.
next-owner = 다음은 소유자 등록입니다: `{ $command } setup`. 스크립트에서는 --owner를 지정하세요.
next-room = 나중에 팀을 대화방에 넣으려면: `{ $command } setup`. 스크립트에서는 --room을 지정하세요.
setup-ways =
    터미널에서 대화:  { $command } chat
    콘솔 열기:        { $link }
