# Orbax's default logger, which prints each entry as a Python dict.
name: orbax
companion: true
rules:
  - event: save_end
    match: "'event_type': 'save'"
    also:
      - "'step': (?P<step>\\d+)"
      - "'directory': '(?P<directory>[^']*)'"
      - "'checkpoint_manager_blocking_start_time': (?P<start>[\\d.e+]+)"
      - "'checkpoint_manager_blocking_duration_secs': (?P<seconds>[\\d.e-]+)"
  - event: save_end
    async: true
    may_wait: true
    match: "'event_type': 'save'.*'synchronous': False"
    also: ["'step': (?P<step>\\d+)"]
  - event: fault
    cause: preemption
    match: "'reached_preemption': True|Saving checkpoint at step \\d+ due to preemption"
  - event: restore_end
    match: "'event_type': 'restore'"
    also:
      - "'directory': '(?P<directory>[^']*)'"
      - &step "'step': (?P<step>\\d+)"
      - &start "'checkpoint_manager_start_time': (?P<start>[\\d.e+]+)"
      - &seconds "'checkpoint_manager_duration_secs': (?P<seconds>[\\d.e-]+)"
  - event: restore_end
    tier: local
    match: "'event_type': 'emergency_restore'"
    also: [*step, *start, *seconds]
