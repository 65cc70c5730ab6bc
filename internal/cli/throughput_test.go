package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

// The answers are each log's batch times its sequence length over its median step time, and its own median TFLOP/s.
func TestRealLogsGiveTheirThroughput(t *testing.T) {
	near := func(value float64) about { return about{value, value / 100} }
	for path, want := range map[string]figures{
		"megatron/bigscience-2021-untimed": {
			"tokens_per_second": near(4 * 1024 / 1.3806), "tflops_per_accelerator": nil,
		},
		"megatron/deepspeed-host-prefix": {
			"tokens_per_second": near(2048 * 2048 / 75.2496), "tflops_per_accelerator": near(149.1),
		},
		"megatron/slurm-timelimit-40gpu": {
			"tokens_per_second": near(80 * 8192 / 2.1716), "tflops_per_accelerator": near(68.1),
		},
		// It prints an MFU, of a peak that it only assumes.
		"torchtitan/four-ranks-fork": {
			"tokens_per_second": near(64 * 1024 / 8.3599), "mfu_percent": nil,
			"accelerator_model": "NVIDIA RTX 6000 Ada Generation",
		},
	} {
		t.Run(path, func(t *testing.T) {
			job(reportJob(t, testenv.Shared(t, "logs/"+path))["throughput"].(map[string]any)).require(t, want)
		})
	}
}

// titanLog is the usual simulated job on 8 devices, each at 1,093 tokens and 400 TFLOP a second.
func titanLog(device string) string {
	attempts := simulate.Play(simulate.Start, simulate.TwoKills)
	text := simulate.Printer{}.Appended(simulate.Frameworks["torchtitan"], attempts, 1)
	text = strings.ReplaceAll(text, "tps: 1,093", "tps: 1,093  tflops: 400.00  mfu: 99.00%")
	if device == "" {
		return text
	}
	return strings.ReplaceAll(text, "ep=2\n", "ep=2\nCUDA capacity: "+device+" with 79.18GiB memory\n")
}

func TestTheMFUIsShownOrSaysWhatItLacks(t *testing.T) {
	for _, c := range []struct{ device, peak, want string }{
		{"NVIDIA H100 80GB HBM3", "", "40.4% of a peak of 989 TFLOP/s, on NVIDIA H100 80GB HBM3"},
		{"NVIDIA H100 80GB HBM3", "2000", "20.0% of a peak of 2,000 TFLOP/s"},
		{"NVIDIA H100", "", "the variants of NVIDIA H100 differ"},
		{"Tesla T4", "", "for want of a peak for Tesla T4"},
		{"NVIDIA A100-SXM4-80GB", "", "400 TFLOP/s for each accelerator is more than their peak of 312"},
		{"", "", "the logs do not name the accelerators"},
	} {
		args := []string{"report", file(t, titanLog(c.device))}
		if c.peak != "" {
			args = append(args, "--peak-tflops", c.peak)
		}
		for _, format := range []string{"text", "markdown", "html"} {
			got := strings.Join(strings.Fields(succeed(t, append(args, "--format", format)...)), " ")
			const rates = "8,744 tokens/s; 1,093 tokens/s and 400 TFLOP/s"
			if !strings.Contains(got, c.want) || !strings.Contains(got, rates) {
				t.Errorf("%s on %q lacks %q, or the rates", format, c.device, c.want)
			}
		}
	}
	for _, peak := range []string{"0", "-1", "NaN", "989e12", "h100"} {
		requireFailure(t, 2, "such as 989", "report", example, "--peak-tflops", peak)
	}
}

func TestTheSchedulerNamesTheModelWhereTheLogDoesNot(t *testing.T) {
	const record = "JobID|JobName|Submit|Start|End|State|AllocTRES\n" +
		"1|llama|%[1]s|%[1]s|%[2]s|COMPLETED|gres/gpu=8,gres/gpu:%[3]s=8\n"
	const layout = "2006-01-02T15:04:05"
	for _, c := range []struct {
		kind, device string
		want         any
	}{{"h200", "", 40000.0 / 989}, {"h100", "", nil}, {"h100", "NVIDIA H100 PCIe", 40000.0 / 756}} {
		end := simulate.Start.Add(2 * time.Hour)
		sacct := fmt.Sprintf(record, simulate.Start.Format(layout), end.Format(layout), c.kind)
		logs := folder(t, map[string]string{"slurm-1.out": titanLog(c.device), "sacct.txt": sacct})
		reportJob(t, logs).require(t, figures{"throughput.mfu_percent": c.want})
	}
}

func TestAServerHasTheThroughputOfReport(t *testing.T) {
	t.Parallel()
	server := newServer(t).start()
	log := file(t, titanLog("NVIDIA H200"))
	succeed(t, "push", log, "--job", "llama", "--server", server.url)
	want := figures{"throughput.tokens_per_second": 8744, "throughput.mfu_percent": 40000.0 / 989}
	reportJob(t, log).require(t, want)
	server.job(job{"job": "llama"}).require(t, want)
	reportJob(t, file(t, server.get("/api/v1/jobs/llama/events"))).require(t, want)
	for route, mentions := range map[string]string{
		"/api/v1/jobs/llama?peak_tflops=800": `"mfu_percent":50,`,
		"/jobs/llama":                        "40.4% of a peak of 989",
	} {
		if !strings.Contains(server.get(route), mentions) {
			t.Errorf("%s lacks %s", route, mentions)
		}
	}
}
