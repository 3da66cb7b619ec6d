package experiments

import "github.com/nplab/nplab/np"

var (
	plain = np.Spec{}
	kvv   = np.Spec{Covariance: np.KVVCovariance}
)

var regressionEntrants = []entrant{
	{"cnp", "", effort{plain, 3000, 16, 2}, effort{plain, 3000, 16, 2}},
	{"np", "", effort{plain, 1500, 16, 3}, effort{plain, 3000, 16, 2}},
	{"acnp", "", effort{plain, 1500, 16, 3}, effort{plain, 3000, 16, 2}},
	{"anp", "", effort{plain, 1500, 16, 4}, effort{plain, 3000, 16, 2}},
	{"convcnp", "", effort{plain, 2000, 16, 4}, effort{plain, 3000, 16, 2}},
	{"convnp", "", effort{plain, 2000, 8, 3}, effort{plain, 3000, 16, 2}},
	{"gnp", "", effort{plain, 1200, 8, 5}, effort{plain, 3000, 16, 2}},
	{"gnp-lowrank", "", effort{plain, 2500, 16, 2}, effort{plain, 3000, 16, 2}},
	{"agnp", "", effort{plain, 1500, 16, 3}, effort{plain, 3000, 16, 2}},
	{"convgnp", "", effort{plain, 1500, 16, 3}, effort{plain, 3000, 16, 2}},
	{"convgnp-kvv", "convgnp", effort{kvv, 1500, 16, 3}, effort{kvv, 3000, 16, 2}},
	{"tnp-d", "", effort{plain, 1000, 16, 4}, effort{plain, 3000, 16, 2}},
	{"tnp-a", "", effort{plain, 1000, 16, 6}, effort{plain, 3000, 16, 2}},
	{"tnp-nd", "", effort{plain, 1000, 16, 6}, effort{plain, 3000, 16, 2}},
}

var switchingEntrants = []entrant{
	{"cnp", "", effort{plain, 2000, 16, 3}, effort{plain, 3000, 16, 2}},
	{"convcnp", "", effort{plain, 1500, 8, 2}, effort{plain, 3000, 16, 2}},
}

var thompsonEntrants = []entrant{
	{"np", "", effort{plain, 1000, 16, 3}, effort{plain, 3000, 16, 2}},
	{"convnp", "", effort{plain, 2000, 4, 2}, effort{plain, 3000, 16, 2}},
	{"gnp", "", effort{plain, 1200, 4, 3}, effort{plain, 3000, 16, 2}},
}

var banditEntrants = []entrant{
	{"cnp", "", effort{plain, 3000, 8, 3}, effort{plain, 3000, 16, 2}},
	{"np", "", effort{plain, 1500, 8, 4}, effort{plain, 3000, 16, 2}},
	{"tnp-d", "", effort{plain, 800, 8, 6}, effort{plain, 3000, 16, 2}},
}

var snpEntrants = []entrant{
	{"snp", "", effort{plain, 600, 8, 8}, effort{plain, 3000, 16, 2}},
	{"pooling-np", "", effort{plain, 600, 8, 5}, effort{plain, 3000, 16, 2}},
}
