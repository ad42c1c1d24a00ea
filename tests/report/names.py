HOSTILE = ("</script><b>", "=1+1", "$x_$", "Côte d'Ivoire")
NODE = "SecretFirm"
