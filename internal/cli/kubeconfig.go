package cli

import (
	"errors"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"chiphours/internal/kube/api"
)

// clusterFlags choose a Kubernetes cluster as kubectl's do.
type clusterFlags struct{ file, context string }

func (f *clusterFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.file, "kubeconfig", "", "kubectl's `file` of settings (default: as kubectl finds it)")
	command.Flags().StringVar(&f.context, "context", "", "`name` of a context in the kubeconfig")
}

// connect also returns the namespace of the context, or of the pod that it runs in.
func (f *clusterFlags) connect() (client *api.Client, namespace string, err error) {
	klog.SetLogger(logr.Discard()) // its trouble comes back as errors
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	loading.ExplicitPath = f.file
	settings := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, &clientcmd.ConfigOverrides{CurrentContext: f.context})
	config, err := settings.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; give --kubeconfig, or run this in a pod")
	} else if err != nil {
		return nil, "", err
	}
	if namespace, _, err = settings.Namespace(); err != nil {
		return nil, "", err
	}
	client, err = api.New(config)
	return client, namespace, err
}
