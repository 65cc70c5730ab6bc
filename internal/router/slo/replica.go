package slo

import "strings"

// onHost stands between a replica's URL, which has no space, and the host whose loopback that is on.
const onHost = " on "

func (e *Entry) replicaName() string {
	if e.Host == "" {
		return e.Replica
	}
	return e.Replica + onHost + e.Host
}

// dropNeedlessHosts names a replica by its URL alone, if no other has that URL.
func dropNeedlessHosts(replicas []Group) {
	counts := map[string]int{}
	for _, replica := range replicas {
		url, _, _ := strings.Cut(replica.Name, onHost)
		counts[url]++
	}
	for i := range replicas {
		if url, _, _ := strings.Cut(replicas[i].Name, onHost); counts[url] == 1 {
			replicas[i].Name = url
		}
	}
}
