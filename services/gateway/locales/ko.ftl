## The command menu. A description has at most 100 characters.

menu-new = 새 대화를 시작합니다
menu-new-argument = 첫 메시지
menu-stop = 답변과 이 대화에서 이어지는 모든 작업을 중지합니다
menu-status = 현재 상태를 보여 줍니다
menu-status-argument = 확인할 대상의 ID (선택)
menu-compact = 지금까지의 대화를 요약합니다
menu-compact-argument = 요약에 꼭 남길 내용
menu-continue = 한도에 도달해 멈춘 턴을 이어서 진행합니다
menu-continue-argument = 추가로 쓸 수 있는 금액 (달러)
menu-whoami = 내 ID와 이 방의 ID를 보여 줍니다
menu-why = 메시지가 어떻게 처리되었는지 설명합니다
menu-why-argument = 메시지의 링크 또는 ID
menu-approve = 대기 중인 요청을 승인합니다
menu-deny = 대기 중인 요청을 거부합니다
menu-code-argument = 요청 코드
