version: 1
cause: noisy_neighbour
trigger: outside
service: [node]
values: {workload: [video-transcode, model-training, ci-runner, data-export]}
change: [service.burn += 0.8, service.work_ms += 1100]
logs:
  - {rate: 4 * live, level: warn, text: "CPU pressure on the node: top consumer is pod batch/{{workload}}-{{number}}, which has no limit"}
  - {rate: began, level: info, second: 1, reason: Scheduled, text: "Assigned batch/{{workload}}-{{number}} to {{service}}"}
  - {rate: 2 * live, at: callers, level: warn, text: "scheduler delay: runnable for {{ms}}ms before getting a CPU"}
metric: cpu_pct
cures: [reschedule]
fixes: [reschedule]
remediation: reschedule
debrief: >
  A {{workload}} pod with no CPU limit landed on {{service}}. Every service on that node slowed at once, though
  their own CPU and traffic are as usual.
