// Command chiphours says where a training job's accelerator hours went.
package main

import (
	"os"

	"chiphours/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
